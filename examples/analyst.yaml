# A model that answers questions about a database. It sees the schema and small results, never a
# whole table, and the database refuses anything but a query.
- name: answer_from_database
  description: Answer a question from a database.
  prompt: >
    Answer the question from the database. List its tables first, then aggregate in SQL.
    Give the query that your answer rests on.
  input: {database: Database, question: str}
  output: {answer: str, query: str}
  tools:
    - agency_kit.tools.sql:list_tables
    - agency_kit.tools.sql:run_query
