from tests.support import texts, write


def test_a_long_diary_entry_reads_back_as_one(palace):
    long = "\n\n".join(f"Paragraph {n}. " * 40 for n in range(30))
    for entry in ("First.", long, "Third."):
        palace.write_diary("Reviewer", entry, topic="auth")
    palace.write_diary("architect", "Mine.")
    assert texts(palace.read_diary("reviewer", last=2)) == ["Third.", long]
    assert palace.search("paragraph", wing="reviewer")[0].kind == "diary"


def test_agents_come_from_files_and_from_diaries(cli, palace, home):
    write(
        home, {"agents/ops.json": '{"focus": "Deploys", "wing": "infra"}', "agents/bad.json": "{"}
    )
    palace.write_diary("Reviewer", "One.")
    assert cli("diary", "write", "ops", "Two.").code == 0

    listed = cli("agents", "--json")

    assert [(a["name"], a["wing"], a["description"], a["entries"]) for a in listed.json] == [
        ("ops", "infra", "Deploys", 1),
        ("Reviewer", "Reviewer", None, 1),
    ]
    assert "bad.json" in listed.err
