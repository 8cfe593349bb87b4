import pytest

pytest.register_assert_rewrite("harness", "meshes", "scenes")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so file names can be relative."""
    monkeypatch.chdir(tmp_path)
