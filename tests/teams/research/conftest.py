from tests.teams.feedback.conftest import shared_encoders  # noqa: F401
