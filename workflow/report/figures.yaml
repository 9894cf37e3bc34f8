# One entry per figure: its section in `snakemake --report`, its plot function (`draw`) and that
# function's input tables. `{study}` expands to each study, and `poa:<kind>` to each space of that kind.
# `{name}` is the name of the study or space.
"gaussians_clouds":
  category: Laplace learning
  title: "Figure 2: Gaussian clouds"
  draw: papers.laplace_figures.plot_gaussian_samples
  tables: ["gaussians_clouds"]
  caption: >-
    Figure 2 of *Laplace Learning on Wasserstein Space*: the Gaussian clouds of one run, and their
    density.
"gaussians_accuracy":
  category: Laplace learning
  title: "Figure 3: accuracy on Gaussians"
  draw: papers.laplace_figures.plot_accuracy_by_size
  tables: ["gaussians_accuracy"]
  caption: >-
    Figure 3 of *Laplace Learning on Wasserstein Space*: accuracy by the number of clouds, with
    95% intervals, and the connectivity radius.
"gaussians_map":
  category: Laplace learning
  title: "Map of the Gaussians"
  draw: plots.observables.plot_class_map
  tables: ["gaussians_map"]
  caption: >-
    The Gaussian clouds of *Laplace Learning on Wasserstein Space* under the LOT distance, coloured
    by class: in classical scaling, and by two principal observables if those are informative.
"unequal_mass":
  category: Laplace learning
  title: "Unequal masses"
  draw: papers.laplace_figures.plot_accuracy_by_mass
  tables: ["unequal_mass"]
  caption: >-
    Two classes that differ only in total mass. LOT, which *Laplace Learning on Wasserstein Space*
    uses, normalises the mass; the Hellinger-Kantorovich embedding preserves it.
"{study}_examples":
  category: Studies
  title: "{name}: examples"
  draw: plots.clouds.plot_class_examples
  tables: ["{name}_examples", "{name}_mesh"]
  caption: >-
    The first cloud of each class of {name}, and a mesh if the source has one, in the manner of
    Figure 4 of *Laplace Learning on Wasserstein Space*.
"{study}_accuracy":
  category: Studies
  title: "{name}: accuracy"
  draw: plots.accuracy.plot_accuracy_by_rate
  tables: ["{name}_accuracy", "{name}_quoted"]
  caption: >-
    Accuracy on the unlabelled items of {name} by label rate, with 95% intervals, in the manner of
    Figure 5a of *Laplace Learning on Wasserstein Space*. Quoted values were not measured here.
"{study}_confusion":
  category: Studies
  title: "{name}: confusion matrix"
  draw: plots.accuracy.plot_confusion_matrix
  tables: ["{name}_confusion"]
  caption: >-
    True against predicted class in {name}, pooled over the trials at one label rate, in the manner
    of Figure 5b of *Laplace Learning on Wasserstein Space*.
"{study}_recipes":
  category: Studies
  title: "{name}: default and paper"
  draw: plots.accuracy.plot_method_comparison
  tables: ["{name}_recipes"]
  caption: >-
    The default classifier against the method of *Laplace Learning on Wasserstein Space*, on
    {name}.
"{study}_r2":
  category: Studies
  title: "{name}: R²"
  draw: plots.accuracy.plot_r2_by_rate
  tables: ["{name}_r2"]
  caption: >-
    The regressor's R² on the unlabelled items of {name} by label rate, with 95% intervals.
"{study}_map":
  category: Studies
  title: "{name}: map"
  draw: plots.observables.plot_class_map
  tables: ["{name}_map"]
  caption: >-
    The clouds of {name} under the LOT distance, coloured by class: in classical scaling, and by two
    principal observables (*Observable Covariance and Principal Observable Analysis*) if those are
    informative.
"{study}_predictions":  # no figure: the section of the predictions and the HTML report
  category: Studies
  title: "{name}: predictions"
"poa:network":
  category: Principal observables
  title: "Figure 1: {name}"
  draw: plots.observables.plot_embedding
  tables: ["poa_{name}_observables", "poa_{name}_edges", "poa_{name}_layout"]
  caption: >-
    Figure 1 of *Observable Covariance and Principal Observable Analysis*: the network {name} by
    its first principal observables.
"poa:file":
  category: Principal observables
  title: "{name}"
  draw: plots.observables.plot_embedding
  tables: ["poa_{name}_observables", "poa_{name}_edges", "poa_{name}_layout", "poa_{name}_scaling"]
  caption: >-
    The space {name} by its first principal observables, as *Observable Covariance and Principal
    Observable Analysis* defines them.
"poa:images":
  category: Principal observables
  title: "Figure 2: {name}"
  caption: >-
    Figure 2 of *Observable Covariance and Principal Observable Analysis*: views of one object
    under PCA and under POA.
"poa:tree":
  category: Principal observables
  title: "Figure 3: {name}"
  draw: papers.poa_figures.plot_tree_distortion
  tables: ["poa_{name}_observables", "poa_{name}_edges", "poa_{name}_layout", "poa_{name}_distortion"]
  caption: >-
    Figure 3 of *Observable Covariance and Principal Observable Analysis*: a random tree, and how
    POA and MDS distort its distances.
"poa:line":
  category: Principal observables
  title: "Figure 4: {name}"
  draw: papers.poa_figures.plot_line_observables
  tables: ["poa_{name}_curves"]
  caption: >-
    Figure 4 of *Observable Covariance and Principal Observable Analysis*: the observables of a
    line under two measures, and signals reconstructed from them.
"poa_baseline":  # no figure
  category: Principal observables
  title: "Comparison with cvxpy"
"theory_framework":
  category: Theory
  title: "The framework"
  draw: papers.framework_figure.plot_framework
  tables: ["theory_framework"]
  caption: >-
    Our drawing of Figure 1 of *Laplace Learning on Wasserstein Space*.
"theory_energy":
  category: Theory
  title: "Energy"
  draw: papers.theory_figures.plot_energy
  tables: ["theory_energy"]
  caption: >-
    Theorem 4.7 of *Laplace Learning on Wasserstein Space*: the discrete energy approaches the
    continuum energy.
"theory_minimisers":
  category: Theory
  title: "Minimisers"
  draw: papers.theory_figures.plot_minimizers
  tables: ["theory_minimisers"]
  caption: >-
    Theorems 4.4 and 4.7 of *Laplace Learning on Wasserstein Space*: minimisers approach the
    continuum minimiser in the TLp distance.
"theory_laplacian":
  category: Theory
  title: "The Laplacian"
  draw: papers.theory_figures.plot_laplacian
  tables: ["theory_laplacian"]
  caption: >-
    The graph Laplacian against the Laplace-Beltrami operator of Proposition 4.10 of *Laplace
    Learning on Wasserstein Space*.
"theory_scales":
  category: Theory
  title: "Scales"
  draw: papers.theory_figures.plot_scales
  tables: ["theory_scales"]
  caption: >-
    Connectivity and errors over epsilon, with the scales of Assumption 6 of *Laplace Learning on
    Wasserstein Space*.
"theory_rates":
  category: Theory
  title: "Rates"
  draw: papers.theory_figures.plot_rates
  tables: ["theory_rates"]
  caption: >-
    Empirical W2 and W-infinity over the rates of Theorem 3.1 of *Laplace Learning on Wasserstein
    Space*.
"theory_stability":
  category: Theory
  title: "Stability of observables"
  draw: papers.theory_figures.plot_bounds
  tables: ["theory_stability"]
  caption: >-
    Theorem 5.1, Lemma 5.3 and Theorem 5.4 of *Observable Covariance and Principal Observable
    Analysis*: values against their bounds.
"theory_consistency":
  category: Theory
  title: "Consistency of observables"
  draw: papers.theory_figures.plot_consistency
  tables: ["theory_consistency"]
  caption: >-
    Corollary 5.5 of *Observable Covariance and Principal Observable Analysis*: the mean and
    covariance of samples converge.
"theory_heterogeneous":
  category: Theory
  title: "Observables of different spaces"
  draw: papers.theory_figures.plot_bounds
  tables: ["theory_heterogeneous"]
  caption: >-
    Theorems 6.3 and 6.6 of *Observable Covariance and Principal Observable Analysis*: the
    distortions of one correspondence against their bounds.
