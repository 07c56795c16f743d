import psutil


def workers(palace):
    found = []
    for process in psutil.process_iter(["cmdline"]):
        if (process.info["cmdline"] or [])[-2:] == ["palacelog.worker", str(palace.path)]:
            found.append(process)
    return found


def visit(page, view):
    """Returns when it is drawn. Loading the whole page again would take far longer."""
    script = """hash => new Promise((resolve) => {
      addEventListener("drawn", () => resolve(), { once: true });
      if (new URL(hash, location).href === location.href) dispatchEvent(new Event("changed"));
      else location.hash = hash;
    })"""
    page.evaluate(script, f"#/{view}")
