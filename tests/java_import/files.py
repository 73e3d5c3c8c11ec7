"""Writes files as Java AMUSE does."""

TIMES = "@ATTRIBUTE Unit {milliseconds,samples}\n@ATTRIBUTE Start NUMERIC\n@ATTRIBUTE End NUMERIC\n"
PROCESSING = "1__0[true_true]__4000ms_2000ms"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def lines(rows):
    return "".join(", ".join(map(str, row)) + "\n" for row in rows)


def ground_truth(path, categories, rows):
    """Each row is a path, a unit, a start, an end and the memberships."""
    labels = "".join(
        f"@ATTRIBUTE '{name}' {'STRING' if name == 'Category' else 'NUMERIC'}\n"
        for name in categories
    )
    body = lines((id, f"'{name}'", *rest) for id, (name, *rest) in enumerate(rows))
    head = "@RELATION 'Annotation'\n@ATTRIBUTE Id NUMERIC\n@ATTRIBUTE Path STRING\n"
    return write(path, f"{head}{TIMES}{labels}@DATA\n{body}")


def feature(root, track, id, values, size=512, name="Level"):
    """One value for each frame; with size -1, for the whole track or for each event."""
    head = f"@RELATION 'Music feature'\n%window_size={size}\n@ATTRIBUTE '{name}' NUMERIC\n"
    if size > 0:
        head += "@ATTRIBUTE 'WindowNumber' NUMERIC\n"
    rows = ((value, number)[: 1 + (size > 0)] for number, value in enumerate(values, 1))
    file = root / track / f"{track.rpartition('/')[2]}_{id}.arff"
    return write(file, f"{head}@DATA\n{lines(rows)}")


def processed(root, track, values, suffix=PROCESSING, name="Mean_1(Level)"):
    rows = ((v, "MILLISECONDS", 2000 * n, 2000 * n + 4000) for n, v in enumerate(values))
    head = f"@RELATION 'Classifier input'\n@ATTRIBUTE '{name}' NUMERIC\n{TIMES}"
    file = root / track / f"{track.rpartition('/')[2]}_{suffix}.arff"
    return write(file, f"{head}@DATA\n{lines(rows)}")


def table(path, *rows):
    """A task file, or any other list, from one dict for each row."""
    head = "".join(f"@ATTRIBUTE {name} STRING\n" for name in rows[0])
    body = lines([f"'{cell}'" for cell in row.values()] for row in rows)
    return write(path, f"@RELATION {path.stem}\n{head}@DATA\n{body}")
