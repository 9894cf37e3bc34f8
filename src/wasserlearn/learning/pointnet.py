"""PointNet (Qi, Su, Mo and Guibas, 2017), the supervised baseline. It requires PyTorch.

The attribute names of the submodules are the keys of stored checkpoints, and the order in which
they are created is the order of the optimizer's stored state. Neither may change.
"""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import adaptive_max_pool2d

_BATCH_NORM_MOMENTUM = 0.1  # the default of nn.BatchNorm1d
_DROPOUT_RATE = 0.3
_POINT_FEATURE_COUNT = 64
_GLOBAL_FEATURE_COUNT = 1024


def _build_mlp(*layer_sizes: int) -> nn.Sequential:
    """Build a multilayer perceptron with batch normalization and ReLU after each linear layer."""
    layers: list[nn.Module] = []
    for in_features, out_features in pairwise(layer_sizes):
        linear = nn.Linear(in_features, out_features, bias=False)  # normalization cancels a bias
        layers += [linear, nn.BatchNorm1d(out_features), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


@torch.no_grad()
def _find_argmax_points(clouds: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """For each cloud and each row of `weight`, find the point with the largest inner product.

    `clouds` has shape (batch_size, n_points, in_features) and `weight` has shape
    (out_features, in_features). The result has shape (batch_size, out_features).
    """
    if clouds.is_cuda:
        return (weight @ clouds.mT).argmax(2)
    # On a CPU, max pooling in channels-last layout is much faster than `argmax`.
    point_indices = []
    for cloud in clouds:
        activations = (cloud @ weight.T)[None, None].permute(0, 3, 1, 2)
        _, indices = adaptive_max_pool2d(activations, 1, return_indices=True)
        point_indices.append(indices[..., 0, 0])
    return torch.cat(point_indices)


class MaxPooledMLP(nn.Module):
    """A multilayer perceptron that all points share, followed by max pooling over the points.

    The output of the last and widest layer is stored only at the points that attain a maximum.
    That layer's batch statistics follow from the mean and covariance of its input. The result
    equals that of the plain layers, in a fraction of the time and memory.

    Parameters
    ----------
    *layer_sizes : int
        The number of input features, followed by the size of each layer.

    Examples
    --------
    >>> MaxPooledMLP(3, 8, 16)(torch.randn(2, 5, 3)).shape
    torch.Size([2, 16])
    """

    def __init__(self, *layer_sizes: int) -> None:
        super().__init__()
        self.narrow = _build_mlp(*layer_sizes[:-1])  # the hidden layers
        self.wide = nn.Linear(*layer_sizes[-2:], bias=False)  # the output layer
        self.norm = nn.BatchNorm1d(layer_sizes[-1])

    def forward(self, clouds: torch.Tensor) -> torch.Tensor:
        """Map shape (batch_size, n_points, in_features) to (batch_size, out_features)."""
        batch_size, point_count, _ = clouds.shape
        hidden = self.narrow(clouds.flatten(0, 1))
        mean, variance = self._compute_output_statistics(hidden)
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        scaled_weight = scale[:, None] * self.wide.weight
        indices = _find_argmax_points(hidden.unflatten(0, (batch_size, point_count)), scaled_weight)
        indices += point_count * torch.arange(batch_size, device=hidden.device)[:, None]
        selected = hidden.index_select(0, indices.flatten()).unflatten(0, indices.shape)
        return ((selected * scaled_weight).sum(2) - scale * mean + self.norm.bias).relu()

    def _compute_output_statistics(self, hidden: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the mean and variance with which batch normalization treats `self.wide(hidden)`.

        In training these are the batch's statistics, and the running statistics are updated.
        """
        running_mean = self.norm.get_buffer("running_mean")
        running_variance = self.norm.get_buffer("running_var")
        if not self.training:
            return running_mean, running_variance
        weight = self.wide.weight
        sample_count = len(hidden)
        hidden_mean = hidden.sum(0) / sample_count
        hidden_covariance = hidden.T @ hidden / sample_count - hidden_mean.outer(hidden_mean)
        mean = weight @ hidden_mean
        variance = (weight @ hidden_covariance * weight).sum(1).relu()
        unbiased_variance = variance.detach() * sample_count / (sample_count - 1)
        running_mean.lerp_(mean.detach(), _BATCH_NORM_MOMENTUM)
        running_variance.lerp_(unbiased_variance, _BATCH_NORM_MOMENTUM)
        return mean, variance


class _TransformNet(nn.Module):
    """PointNet's T-Net, which predicts a matrix that aligns each cloud's features.

    It is initialized to predict the identity.
    """

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            MaxPooledMLP(feature_count, 64, 128, _GLOBAL_FEATURE_COUNT),
            _build_mlp(_GLOBAL_FEATURE_COUNT, 512, 256),
        )
        self.entries = nn.Linear(256, feature_count**2)
        nn.init.zeros_(self.entries.weight)
        self.entries.bias = nn.Parameter(torch.eye(feature_count).flatten())

    def forward(self, clouds: torch.Tensor) -> torch.Tensor:
        """Map shape (batch_size, n_points, n_features) to (batch_size, n_features, n_features)."""
        batch_size, _, feature_count = clouds.shape
        return self.entries(self.features(clouds)).view(batch_size, feature_count, feature_count)


class PointNet(nn.Module):
    """The PointNet classifier, with input and feature transforms.

    The logits are g(max_i h(x_i)), where h is a network that all points x_i share, the maximum is
    taken in each channel, and g is a multilayer perceptron.

    Parameters
    ----------
    dimension : int
        The number of coordinates of a point.
    classes : int
        The number of classes.

    References
    ----------
    Qi, Su, Mo and Guibas (2017). It is the baseline of Figure 5 in "Laplace Learning on
    Wasserstein Space", arXiv:2511.13229.

    Examples
    --------
    >>> logits, penalty = PointNet(dimension=3, classes=10)(torch.randn(2, 3, 16))
    >>> logits.shape, penalty.item()
    (torch.Size([2, 10]), 0.0)
    """

    def __init__(self, dimension: int, classes: int) -> None:
        super().__init__()
        self.align_input = _TransformNet(dimension)
        self.align_features = _TransformNet(_POINT_FEATURE_COUNT)
        # The shared layers before and after the feature transform.
        self.early = _build_mlp(dimension, 64, _POINT_FEATURE_COUNT)
        self.late = MaxPooledMLP(_POINT_FEATURE_COUNT, 64, 128, _GLOBAL_FEATURE_COUNT)
        self.head = nn.Sequential(
            _build_mlp(_GLOBAL_FEATURE_COUNT, 512, 256),
            nn.Dropout(_DROPOUT_RATE),
            nn.Linear(256, classes),
        )

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Classify a batch of clouds.

        Parameters
        ----------
        x : Tensor of shape (batch_size, dimension, n_points)
            The clouds.

        Returns
        -------
        logits : Tensor of shape (batch_size, classes)
            The unnormalized class scores.
        penalty : Tensor of shape ()
            The orthogonality penalty: the batch's mean of the squared Frobenius norm of A Aᵀ - I,
            for the feature transform A.
        """
        clouds = x.mT
        aligned = clouds @ self.align_input(clouds)
        features = self.early(aligned.flatten(0, 1)).unflatten(0, clouds.shape[:2])
        transform = self.align_features(features)
        identity = torch.eye(_POINT_FEATURE_COUNT, device=x.device)
        penalty = (transform @ transform.mT - identity).square().sum((1, 2)).mean()
        return self.head(self.late(features @ transform)), penalty
