channels:
  - conda-forge
dependencies:
  - python=3.12
  - joblib
  - mapbox_earcut
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - pot
  - scikit-learn
  - scipy
  - tqdm
