# Each table's label in `snakemake --report`, and the `figure` whose section lists it (by default,
# the figure of the same name). Its caption is tables/<key without braces>.rst.
"gaussians_clouds": {label: "Table: points"}
"gaussians_accuracy": {label: "Table: accuracy"}
"gaussians_exact_w2": {label: "Table: exact W2 against LOT", figure: "gaussians_accuracy"}
"gaussians_map": {label: "Table: coordinates"}
"unequal_mass": {label: "Table: accuracy"}
"{study}_examples": {label: "Table: points"}
"{study}_mesh": {label: "Table: triangles", figure: "{study}_examples"}
"{study}_accuracy": {label: "Table: accuracy"}
"{study}_quoted": {label: "Table: quoted accuracies", figure: "{study}_accuracy"}
"{study}_confusion": {label: "Table: counts"}
"{study}_recipes": {label: "Table: ablations"}
"{study}_map": {label: "Table: coordinates"}
"{study}_predictions": {label: "Table: predictions"}
"{study}_report": {label: "Page: model report", figure: "{study}_predictions"}
"poa_{space}_observables": {label: "Table: observables", figure: "poa_{space}"}
"poa_{space}_variances": {label: "Table: variances", figure: "poa_{space}"}
"poa_{space}_edges": {label: "Table: edges", figure: "poa_{space}"}
"poa_{space}_layout": {label: "Table: layout", figure: "poa_{space}"}
"poa_{space}_distortion": {label: "Table: distortion", figure: "poa_{space}"}
"poa_{space}_curves": {label: "Table: curves", figure: "poa_{space}"}
"poa_baseline": {label: "Table: variance and time"}
"theory_{theorem}": {label: "Table"}
"{study}_classes": {label: "Table: AUC and recalls", figure: "{study}_accuracy"}
"{study}_r2": {label: "Table: R²", figure: "{study}_r2"}
"{study}_validation": {label: "Metrics: validation", figure: "{study}_predictions"}
"{study}_features": {label: "Table: feature importances", figure: "{study}_predictions"}
"{study}_populations": {label: "Table: populations", figure: "{study}_predictions"}
"{study}_population_shares": {label: "Table: population proportions", figure: "{study}_predictions"}
