def test_a_token_stops_working_when_it_expires(agency, monkeypatch):
    issued = agency("token", "create", "--role", "submit", "--expires", "2h", "--json").json
    assert issued["expires_at_ms"] - issued["created_at_ms"] == 2 * 3_600_000
    monkeypatch.setenv("AGENCY_TOKEN", issued["token"])
    assert agency("runs").status == 0
    clock = "agency_services.orchestrator.api.token_service.now_ms"
    monkeypatch.setattr(clock, lambda: issued["expires_at_ms"])
    assert agency("runs").status == 2
