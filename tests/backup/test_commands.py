from tests.backup.support import alter


def test_backup_and_restore(cli, file, tmp_path):
    cli("save", "Quinces ripen in October.")
    assert "verified 2 events" in cli("backup", file).out
    assert cli("backup", file).code == 1
    assert cli("backup", file, "--force", "--vectors", "--json").json["events"] == 2
    assert "Nothing was written" in cli("restore", file, "--dry-run", "--until", "1").out
    assert cli("restore", file).code == 1
    new = ("--palace", tmp_path / "new")
    assert cli(*new, "restore", file, "--until", "soonish").code == 2
    assert cli("verify", "--json").json["digest"] in cli(*new, "restore", file).out
    assert set(cli("status", "--json", *new).json["lag"].values()) == {0}


def test_export_and_import(cli, file, tmp_path):
    cli("save", "Quinces ripen in October.")
    assert "Exported 2 events" in cli("export", file).out
    new = ("--palace", tmp_path / "new")
    assert "Imported 2 events" in cli(*new, "import", "events", file).out
    assert cli("import", "events", file, "--json", *new).json["new"] == 0
    assert "1 drawer" in cli("export", "--format", "markdown", tmp_path / "tree", *new).out


def test_maintain_finds_damage_and_recover_says_what_was_lost(cli, home, tmp_path):
    for text in ("apple", "pear", "plum"):
        cli("save", text)
    assert "is sound" in cli("maintain").out
    alter(home / "palace" / "ledger.db", "UPDATE payloads SET body = '{}' WHERE number = 3")
    failed = cli("maintain")
    assert (failed.code, "event 3" in failed.out, "recover" in failed.err) == (1, True, True)
    assert "recover" in cli("save", "fig").err
    recovered = cli("recover", tmp_path / "new")
    assert recovered.code == 1
    assert "event 3 (1 note.saved) recorded after" in recovered.out
    assert cli("verify", "--palace", tmp_path / "new").code == 0
