"""Markdown tables and small pictures."""


def print_table(header, rows, title=None):
    if not rows:
        return
    if title:
        print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")


def save_picture(figure, folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"reproduction-{name}.png", dpi=80)
