"""Files the made-up sessions beside this script in a scratch palace, and asks about them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from palacelog import Palace

with TemporaryDirectory() as folder, Palace(folder, worker=False) as palace:
    palace.mine(Path(__file__).with_name("sessions"), mode="convos", wait=True)

    print(palace.start_up("orchard").text)

    for hit in palace.search("why was a grower charged twice", limit=1):
        print(f"\n{hit.time[:10]}, session {hit.short_session}\n{hit.text}")

    print("\nSessions behind retry.py:", palace.why("orchard/retry.py", wing="orchard").sessions)

    palace.graph.add_triple("Kai", "works_on", "Orion")
    print(*palace.graph.query_entity("Kai"))
