import json


def schema() -> None:
    """Print the JSON Schema of suite files, for an editor."""
    from bench.suites.yaml.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
