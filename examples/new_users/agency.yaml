connections:
  users: sqlite:///users.db
http:
  services:
    segments: {url: "${SEGMENTS_URL}", bearer: example-key}
mail:
  from: Agency <agency@example.com>
  groups:
    growth: [growth@example.com]
archive:
  default: reports
standing_approvals:
  - {capability: send_mail, to: [growth]}
