"""An object database in words."""

from bayes_color.objects import ObjectDatabase
from bayes_color.objects.colour.look_alikes import look_alikes
from bayes_color.objects.windows.model import SOURCES, WindowModel


def describe_objects(database: ObjectDatabase) -> str:
    """The objects, what each is known by, and those whose colours are alike."""
    count = len(database.objects)
    lines = [
        f"{count} object{'' if count == 1 else 's'}, through camera model {database.camera.id}",
        f"Lights: {', '.join(database.illuminants)}",
        f"Evidence: {describe_evidence(database)}",
    ]
    for label, known in enumerate(database.objects, start=1):
        taught = {light for patch in known.patches for light in patch.vertices}
        missing = [light for light in database.illuminants if light not in taught]
        line = f"{len(known.patches)} patch{'' if len(known.patches) == 1 else 'es'}"
        if known.learned_as:
            line += ", and appearance"
        elif not taught:
            line = "not taught, never found"
        if known.threshold is not None:
            line += f"; reported from {known.threshold:g}"
        if missing and taught:
            line += f"; predicted under {', '.join(missing)}"
        lines.append(f"{label:4d}  {known.name}: {line}")
    alike = look_alikes(database)
    lines += ["Cannot be told apart:"] * bool(alike)
    for first, second, lights in alike:
        under = "any light" if len(lights) == len(database.illuminants) else ", ".join(lights)
        lines.append(f"      {first} and {second}, under {under}")
    return "\n".join(lines)


def describe_evidence(database: ObjectDatabase) -> str:
    """One line on the sources of evidence, and their weights."""
    if not database.learned:
        return "colour alone"
    model = WindowModel.from_bytes(database.learned)
    pairs = zip(SOURCES, model.calibration.weights, strict=True)
    weights = ", ".join(f"{source} {weight:.2f}" for source, weight in pairs if weight)
    backbone = (
        f"backbone {model.backbone.name}" if model.backbone else "no backbone, so colour alone"
    )
    return f"{backbone}; weights: {weights}"
