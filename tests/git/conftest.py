import pytest

from tests.git.project import Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    with project.repo:
        yield project
