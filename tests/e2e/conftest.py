import tempfile

import pytest

pytest.register_assert_rewrite("harness", "hosts", "meshes", "scenes")


@pytest.fixture(autouse=True, scope="session")
def own_mpi_folder():
    """Open MPI's jobs share one top folder, and one that ends can remove it under one that is starting."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_MCA_orte_tmpdir_base", folder)
        # Looking for networks took a second of each run, and Open MPI 5 complains of those that lead nowhere.
        patch.setenv("OMPI_MCA_btl", "self,vader")
        patch.setenv("OMPI_MCA_btl_sm_segment_size", str(4 << 20))  # its 16 MiB would pass the tests' file size limits
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so file names can be relative."""
    monkeypatch.chdir(tmp_path)
