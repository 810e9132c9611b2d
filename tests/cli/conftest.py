from tests.support.toolbox import cli  # noqa: F401
