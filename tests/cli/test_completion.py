def offered(agency, monkeypatch, line):
    monkeypatch.setenv("_AGENCY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", line)
    monkeypatch.setenv("COMP_CWORD", str(len(line.split()) - 1))
    done = agency()
    assert done.status == 0
    return done.out.split()


def test_commands_options_and_run_ids_are_completed(agency, planned, monkeypatch):
    run_id = agency("run", *planned("id: pick, capability: pick"), "--json").json["run_id"]
    assert offered(agency, monkeypatch, "agency wh") == ["why"]
    assert offered(agency, monkeypatch, "agency run --dry") == ["--dry-run"]
    assert offered(agency, monkeypatch, f"agency why {run_id[:2]}") == [run_id]
