channels:
  - conda-forge
dependencies:
  - python=3.13  # conda-forge builds this PyTorch for no older one
  - joblib=1.6.0
  - numba=0.68.0
  - numpy=2.5.4
  - pandas=3.0.6
  - scikit-learn=1.9.1
  - scipy=1.18.1
  - tqdm=4.70.1
  - pytorch=2.14.1
