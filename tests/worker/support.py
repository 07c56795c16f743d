import psutil


def workers(palace):
    found = []
    for process in psutil.process_iter(["cmdline"]):
        if (process.info["cmdline"] or [])[-2:] == ["palacelog.worker", str(palace.path)]:
            found.append(process)
    return found
