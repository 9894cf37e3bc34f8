"""Loading, merging and validating the workflow's configuration."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from wasserlearn.errors import InputError
from wasserlearn.options import POA_OPTIONS, STUDY_OPTIONS

# Command options that are also config keys: (section of defaults, schema definition, options).
_COMMAND_OPTIONS = (
    ("study_defaults", "study", STUDY_OPTIONS),
    ("poa_defaults", "space", POA_OPTIONS),
)


def _read_yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        mapping = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(mapping, dict):
        raise InputError(f"{path} must contain a mapping of keys to values.")
    return mapping


def _merge_recursively(base: Any, overrides: Any) -> Any:
    """Merge nested dictionaries into a new one. Any other override replaces its base value."""
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {
        key: _merge_recursively(base.get(key), value) for key, value in overrides.items()
    }


def _format_schema_error(error: ValidationError) -> str:
    key_path = ".".join(map(str, error.absolute_path)) or "the top level"
    schema: Any = error.schema
    if error.validator != "additionalProperties":
        return f"{key_path}: {error.message}. {schema.get('description', '')}".strip()
    valid_keys = schema["properties"]
    unknown_key = next(key for key in error.instance if key not in valid_keys)
    if close_matches := get_close_matches(str(unknown_key), valid_keys, n=1):
        hint = f"Did you mean {close_matches[0]!r}?"
    else:
        hint = f"Valid keys: {', '.join(valid_keys)}."
    return f"{key_path}: unknown key {unknown_key!r}. {hint}"


def _find_config_errors(config: dict[str, Any], schema: dict[str, Any]) -> list[str]:
    """Return a message for each schema violation or, if none, for what the schema cannot check."""
    if schema_errors := list(Draft202012Validator(schema).iter_errors(config)):
        return sorted(map(_format_schema_error, schema_errors))
    if family := (config["gaussians"] or {}).get("family"):
        x_breaks = family["x_breaks"]
        if len(family["x_masses"]) != len(x_breaks) - 1 or sorted(x_breaks) != x_breaks:
            return [
                "gaussians.family: x_breaks must be in increasing order, "
                "and x_masses must have one value per interval between them."
            ]
    return []


def load_config(
    project_directory: Path, overrides: dict[str, Any], is_main_workflow: bool
) -> dict[str, Any]:
    """Merge the project's config.yaml, the working directory's, and `overrides`; then validate.

    If the workflow is a module of another one (`is_main_workflow` is False), the working
    directory's config.yaml belongs to that workflow and is not read.
    """
    config = _read_yaml_mapping(project_directory / "config.yaml")
    schema = _read_yaml_mapping(project_directory / "workflow/schemas/config.schema.yaml")
    for defaults_section, definition_name, options in _COMMAND_OPTIONS:
        for option in options:
            config[defaults_section].setdefault(option.name, option.default)
            schema["$defs"][definition_name]["properties"].setdefault(option.name, option.schema)
    local_config_path = Path("config.yaml")
    if is_main_workflow and local_config_path.exists():
        config = _merge_recursively(config, _read_yaml_mapping(local_config_path))
    config = _merge_recursively(config, overrides)
    if error_messages := _find_config_errors(config, schema):
        raise InputError("\n  ".join(["The configuration is invalid:", *error_messages]))
    return config


def get_enabled_entries(
    config: dict[str, Any], section: str, defaults_section: str
) -> dict[str, dict[str, Any]]:
    """Return the non-null entries of `section` by name, each merged over `defaults_section`."""
    return {
        name: _merge_recursively(config[defaults_section], entry)
        for name, entry in (config[section] or {}).items()
        if entry
    }
