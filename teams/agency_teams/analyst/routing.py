"""The questions that go to this team: those about data that no other team takes."""

from agency import Questions

QUESTIONS = Questions(fallback=True)
