$schema: https://json-schema.org/draft/2020-12/schema
description: The configuration of the wasserlearn workflow, after merging with config.yaml.
# The options of the commands are added to `study` and `space` from wasserlearn/options.py.
type: object
additionalProperties: false
properties:
  seed: {type: integer}
  gaussians:
    type: [object, "null"]
    additionalProperties: false
    properties:
      sizes: {$ref: "#/$defs/sample_sizes"}
      label_rates: {$ref: "#/$defs/label_rates"}
      runs: {$ref: "#/$defs/positive_integer"}
      family:
        type: object
        additionalProperties: false
        properties:
          points: {$ref: "#/$defs/positive_integer"}
          sigma: {type: number, minimum: 0}
          x_breaks: {type: array, minItems: 2, items: {type: number}}
          x_masses: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 0}}
          y_range: {type: array, minItems: 2, maxItems: 2, items: {type: number}}
      example_size: {$ref: "#/$defs/positive_integer"}
      exact:
        type: [object, "null"]
        additionalProperties: false
        properties:
          sizes: {$ref: "#/$defs/sample_sizes"}
          runs: {$ref: "#/$defs/positive_integer"}
  studies:
    type: [object, "null"]
    propertyNames: {$ref: "#/$defs/entry_name"}
    additionalProperties: {$ref: "#/$defs/study", type: [object, "null"], required: [source]}
  study_defaults: {$ref: "#/$defs/study", type: object}
  poa:
    type: [object, "null"]
    propertyNames: {$ref: "#/$defs/entry_name"}
    additionalProperties:
      $ref: "#/$defs/space"
      description: An entry requires a `source`.
      type: [object, "null"]
      anyOf: [{required: [source]}, {required: [tree]}, {required: [line]}]
  unequal_mass:
    type: [object, "null"]
    additionalProperties: false
    properties:
      ratios: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 0}}
      mass_spread: {type: number, minimum: 0}
      clouds: {type: integer, minimum: 4}
      points: {$ref: "#/$defs/positive_integer"}
      label_rate: {$ref: "#/$defs/label_rate"}
      runs: {$ref: "#/$defs/positive_integer"}
  theory:
    type: [object, "null"]
    additionalProperties: false
    properties:
      framework:
        type: [object, "null"]
        additionalProperties: false
        properties:
          n: {$ref: "#/$defs/positive_integer"}
          m: {type: integer, minimum: 4}
          width: {$ref: "#/$defs/positive_number"}
      energy:
        type: [object, "null"]
        additionalProperties: false
        properties:
          kernel: {$ref: "#/$defs/kernel"}
          p: {$ref: "#/$defs/exponents"}
          runs: {$ref: "#/$defs/positive_integer"}
          families:
            propertyNames: {enum: [translations, turning]}
            additionalProperties:
              additionalProperties: false
              properties:
                width: {$ref: "#/$defs/positive_number"}
                steps: {$ref: "#/$defs/steps"}
      minimisers:
        type: [object, "null"]
        additionalProperties: false
        properties:
          kernel: {$ref: "#/$defs/kernel"}
          p: {$ref: "#/$defs/exponents"}
          runs: {$ref: "#/$defs/positive_integer"}
          width: {$ref: "#/$defs/positive_number"}
          tilt: {type: number, minimum: -2, maximum: 2}
          labelled: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 0.5}
          grid: {$ref: "#/$defs/positive_integer"}
          steps: {$ref: "#/$defs/steps"}
      laplacian:
        type: [object, "null"]
        additionalProperties: false
        properties:
          kernel: {$ref: "#/$defs/kernel"}
          p: {$ref: "#/$defs/exponents"}
          runs: {$ref: "#/$defs/positive_integer"}
          width: {$ref: "#/$defs/positive_number"}
          grid: {$ref: "#/$defs/positive_integer"}
          grid_epsilons: {$ref: "#/$defs/positive_numbers"}
          fixed: {$ref: "#/$defs/steps"}
          growing: {$ref: "#/$defs/steps"}
      scales:
        type: [object, "null"]
        additionalProperties: false
        properties:
          kernel: {$ref: "#/$defs/kernel"}
          runs: {$ref: "#/$defs/positive_integer"}
          width: {$ref: "#/$defs/positive_number"}
          tilt: {type: number, minimum: -2, maximum: 2}
          labelled: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 0.5}
          epsilons: {$ref: "#/$defs/positive_numbers"}
          n: {$ref: "#/$defs/sample_sizes"}
          fixed_m: {$ref: "#/$defs/positive_integer"}
          m: {$ref: "#/$defs/sample_sizes"}
          fixed_n: {type: integer, minimum: 4}
      rates:
        type: [object, "null"]
        additionalProperties: false
        properties:
          runs: {$ref: "#/$defs/positive_integer"}
          sides: {type: object, propertyNames: {$ref: "#/$defs/positive_integer"}, additionalProperties: {$ref: "#/$defs/positive_integers"}}
      stability:
        type: [object, "null"]
        additionalProperties: false
        properties:
          nodes: {type: integer, minimum: 4}
          runs: {$ref: "#/$defs/positive_integer"}
          starts: {$ref: "#/$defs/positive_integer"}
          sizes: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 0, maximum: 1}}
      consistency:
        type: [object, "null"]
        additionalProperties: false
        properties:
          nodes: {type: integer, minimum: 4}
          runs: {$ref: "#/$defs/positive_integer"}
          starts: {$ref: "#/$defs/positive_integer"}
          samples: {$ref: "#/$defs/positive_integers"}
      heterogeneous:
        type: [object, "null"]
        additionalProperties: false
        properties:
          nodes: {type: integer, minimum: 4}
          runs: {$ref: "#/$defs/positive_integer"}
          starts: {$ref: "#/$defs/positive_integer"}
          p: {type: number, minimum: 1}
          sizes: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 0, maximum: 1}}
  poa_defaults: {$ref: "#/$defs/space", type: object}
  map:
    type: object
    additionalProperties: false
    properties:
      fitted: {type: integer, minimum: 3, maximum: 30000}
      n_init: {$ref: "#/$defs/count_or_auto"}
  graph_sizes:
    type: object
    additionalProperties: {type: [object, "null"], required: [nodes, edges]}
  checksums:
    type: object
    additionalProperties: {type: [string, "null"], pattern: "^[0-9a-fA-F]{64}$"}

$defs:
  entry_name:
    description: A name must consist of letters, digits, "_" and "-", and must not be "gaussians".
    type: string
    pattern: '^(?!gaussians$)\w[\w-]*$'
  positive_integer: {type: integer, minimum: 1}
  positive_integers: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/positive_integer"}}
  sample_sizes: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 4}}
  label_rate:
    description: "A label rate must be between 0 and 1: write 0.2 for 20%."
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
  label_rates: {type: array, minItems: 1, uniqueItems: true, items: {$ref: "#/$defs/label_rate"}}
  positive_number: {type: number, exclusiveMinimum: 0}
  positive_numbers: {type: array, minItems: 1, items: {$ref: "#/$defs/positive_number"}}
  exponents: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 1}}
  kernel: {enum: [unit, tent, epanechnikov, gaussian]}
  steps:
    type: array
    minItems: 1
    items:
      type: array
      minItems: 3
      items: false
      prefixItems: [{type: integer, minimum: 4}, {$ref: "#/$defs/positive_integer"}, {$ref: "#/$defs/positive_number"}]
  count_or_auto: {type: [integer, string], minimum: 1, pattern: ^auto$}
  space:
    additionalProperties: false
    properties:
      source: {type: string}
      baseline_seeds: {type: integer, minimum: 0}
      images: {type: string}
      tree:
        type: object
        additionalProperties: false
        required: [nodes, seed, bin_width]
        properties:
          nodes: {type: integer, minimum: 4}
          seed: {type: integer}
          bin_width: {type: number, exclusiveMinimum: 0}
      line:
        type: object
        additionalProperties: false
        required: [nodes, shown, bell, step, signal_points]
        properties:
          nodes: {type: integer, minimum: 4}
          shown: {$ref: "#/$defs/positive_integer"}
          bell:
            type: object
            additionalProperties: false
            required: [mean, sigma, reach]
            properties:
              mean: {type: number}
              sigma: {type: number, exclusiveMinimum: 0}
              reach: {type: number, exclusiveMinimum: 0}
          step: {type: array, minItems: 1, items: {type: number}}
          signal_points: {$ref: "#/$defs/positive_integer"}
  study:
    additionalProperties: false
    properties:
      source: {type: string}
      mesh_source: {type: [string, "null"]}
      reference: {type: [string, integer]}
      kernel: {$ref: "#/$defs/kernel"}
      p: {type: number, exclusiveMinimum: 1}
      methods:
        description: Expected a list of any of classifier, laplace, pointnet, explore and compare; or of any of regressor, explore and compare.
        anyOf:
          - {type: array, minItems: 1, uniqueItems: true, items: {enum: [classifier, laplace, pointnet, explore, compare]}}
          - {type: array, minItems: 1, uniqueItems: true, items: {enum: [regressor, explore, compare]}}
      pointnet:
        type: object
        additionalProperties: false
        properties:
          epochs: {$ref: "#/$defs/positive_integer"}
          batch_size: {$ref: "#/$defs/positive_integer"}
          learning_rate: {$ref: "#/$defs/positive_number"}
      k:
        description: Expected "auto", a number of neighbours, or a list of such numbers.
        anyOf: [{$ref: "#/$defs/count_or_auto"}, {$ref: "#/$defs/positive_integers"}]
      comparison:
        type: [object, "null"]
        additionalProperties: false
        required: [label_rates, suggested_rate, trials]
        properties:
          label_rates: {$ref: "#/$defs/label_rates"}
          suggested_rate: {type: [number, "null"], exclusiveMinimum: 0, exclusiveMaximum: 1}
          trials: {$ref: "#/$defs/positive_integer"}
      label_rates: {$ref: "#/$defs/label_rates"}
      trials: {$ref: "#/$defs/positive_integer"}
      confusion_rate: {$ref: "#/$defs/label_rate"}
      quoted:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [name, label_rate, accuracy]
          properties:
            name: {type: string}
            label_rate: {$ref: "#/$defs/label_rate"}
            accuracy: {type: number}
      chunks: {type: [integer, string], minimum: 1, pattern: "^auto$"}
