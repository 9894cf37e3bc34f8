# Every parameter of every experiment. The values are the papers'.
# Override any subset with: snakemake --configfile mine.yaml. `null` disables an entry.
seed: 0

gaussians:
  sizes: [100, 200, 400, 600, 800, 1600, 3200, 6400, 12800]
  label_rates: [0.2, 0.4, 0.6]
  runs: 100
  family:
    points: 100
    sigma: 1
    x_breaks: [-10, -8, 8, 10]  # a mean's first coordinate is uniform within each interval
    x_masses: [1, 1, 1]  # the relative probability of each interval
    y_range: [-10, 10]
  example_size: 800
  exact:  # compares exact W2 with LOT
    sizes: [100, 200]
    runs: 30

studies:
  modelnet10:
    source: http://3dvision.princeton.edu/projects/2014/3DShapeNets/ModelNet10.zip
    mesh_points: 2048
    normalize: sphere
    pose: fixed
    reference: table_0001
    methods: [laplace]  # add pointnet to train the baseline: hours on a CPU
    k: [15, 20, 25]
    label_rates: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    trials: 100
    confusion_rate: 0.8
    quoted:  # from section 5.2 of the paper
      - {name: PointNet, label_rate: 0.2, accuracy: 85}
      - {name: PointNet, label_rate: 0.8, accuracy: 89}
    comparison:  # the default classifier against the paper's method and its own ablations
      label_rates: [0.01, 0.05, 0.2, 0.8]
      suggested_rate: 0.01
      trials: 10

# Defaults for the keys that a study omits. A study also accepts the options of
# `wasserlearn classify`, with the same defaults.
study_defaults:
  # The learning curve.
  methods: [classifier, laplace]
  label_rates: [0.2, 0.5, 0.8]
  trials: 20
  confusion_rate: 0.8
  quoted: []
  comparison: null
  mesh_source: null
  pointnet: {epochs: 100, batch_size: 32, learning_rate: 0.001}  # if `methods` lists pointnet
  # The paper's method, `laplace`.
  reference: barycenter
  kernel: unit
  p: 2
  chunks: auto  # parallel jobs for reading and embedding; auto depends on the source's size

unequal_mass:  # two classes of Gaussian clouds that differ only in total mass
  ratios: [1, 1.25, 1.5, 2, 3]
  mass_spread: 0.1
  clouds: 120
  points: 30
  label_rate: 0.2
  runs: 10

poa:
  yeast:
    source: https://nrvis.com/download/data/bio/bio-yeast-protein-inter.zip
    largest_component: true
    baseline_seeds: 3
  diseasome:
    source: https://nrvis.com/download/data/bio/bio-diseasome.zip
    baseline_seeds: 3
  coil:
    source: http://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-100/coil-100.zip
    images: obj12__*.png
    components: 2
    baseline_seeds: 3
  tree:
    tree: {nodes: 200, seed: 25, bin_width: 0.5}
    baseline_seeds: 3
  line:
    components: 25
    n_init: 20
    line:
      nodes: 501
      shown: 10
      bell: {mean: 0.5, sigma: 0.07, reach: 0.25}
      step: [0, 1, 0.4, -0.6, 0.2]  # the step function's values on equal intervals
      signal_points: 15

# Defaults for an entry under `poa`, which also accepts the options of `wasserlearn poa`.
poa_defaults:
  baseline_seeds: 0

# Each entry under `theory` produces one figure. A step is [n clouds, m points, epsilon].
theory:
  framework: {n: 14, m: 120, width: 0.04}
  energy:
    kernel: tent
    p: [2, 3]
    runs: 2  # at the last step; smaller steps get proportionally more
    families:
      translations: {width: 0.02, steps: [[150, 12, 0.2], [500, 25, 0.1], [1400, 50, 0.06], [4000, 100, 0.035]]}
      turning: {width: 0.06, steps: [[150, 25, 0.25], [400, 50, 0.16], [1000, 100, 0.11], [2500, 200, 0.075]]}
  minimisers:
    kernel: tent
    p: [2, 3]
    runs: 5
    width: 0.1
    tilt: 1  # slope of the parameters' density, which makes the minimiser nonlinear
    labelled: 0.1  # the labelled fraction at each end of the parameter interval
    grid: 300
    steps: [[50, 10, 0.2], [150, 30, 0.12], [450, 90, 0.07], [1350, 270, 0.04]]
  laplacian:
    kernel: tent
    p: [2, 3]
    runs: 32
    width: 0.1
    grid: 800
    grid_epsilons: [0.2, 0.1, 0.05]
    fixed: [[1000, 5, 0.4], [1000, 5, 0.28], [1000, 5, 0.2]]
    growing: [[1000, 5, 0.4], [8000, 40, 0.28], [64000, 320, 0.2]]
  scales:
    kernel: tent
    runs: 4
    width: 0.3
    tilt: 1
    labelled: 0.1
    epsilons: [0.01, 0.016, 0.025, 0.04, 0.063, 0.1, 0.16, 0.25, 0.4]
    n: [25, 50, 100, 200, 400]
    fixed_m: 400
    m: [4, 16, 64, 256, 1024]
    fixed_n: 400
  rates:
    runs: 5
    sides: {1: [32, 256, 2048], 2: [6, 16, 45], 3: [3, 6, 12], 4: [2, 4, 6], 5: [2, 3, 4]}  # by dimension
  stability: {nodes: 60, runs: 6, starts: 6, sizes: [0.003, 0.01, 0.03, 0.1, 0.3, 1]}
  consistency: {nodes: 60, runs: 12, starts: 6, samples: [10, 100, 1000, 10000, 100000]}
  heterogeneous: {nodes: 60, runs: 4, starts: 6, p: 2, sizes: [0.003, 0.01, 0.03, 0.1, 0.3]}

# The POA map of each study's clouds, and of the Gaussians.
map:
  fitted: 1500  # clouds in the fit; the others are mapped by out-of-sample extension
  n_init: 30

graph_sizes:  # expected size of the largest component, by URL, where no checksum is known
  https://nrvis.com/download/data/bio/bio-yeast-protein-inter.zip: {nodes: 1458, edges: 1948}
  https://nrvis.com/download/data/bio/bio-diseasome.zip: {nodes: 516, edges: 1188}

checksums:  # SHA-256, by URL
  http://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/coil-100/coil-100.zip: fcb4b8b01c0778f416d8d7a09f45082c4f7075cc74743dcddd5c44307bd4afe7
  http://3dvision.princeton.edu/projects/2014/3DShapeNets/ModelNet10.zip: 9d8679435fc07d1d26f13009878db164a7aa8ea5e7ea3c8880e42794b7307d51
