from tests.outputs.conftest import new_folder, no_grace, quick_folder  # noqa: F401
