// What is drawn over the 3D picture, so that nothing can bury it: markers, names, the scale and the subject's sides.

const ROW_PIXELS = 17, BAR_LENGTHS_MM = [100, 50, 20, 10, 5, 2, 1];

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children); // a string becomes text, never markup
  return element;
}

// Names go in a column on each side, in the order of their markers. With more than fit, there are none.
function labelPlaces(spots, [width, height]) {
  const byColumn = [...spots].sort((a, b) => a.column - b.column), half = Math.ceil(spots.length / 2);
  const places = new Map();
  if (half * ROW_PIXELS > height - 70 || !spots.length) return places;
  const sides = [
    { some: byColumn.slice(0, half), anchor: "end", column: Math.max(byColumn[0].column - 90, 150) },
    { some: byColumn.slice(half), anchor: "start", column: Math.min(byColumn.at(-1).column + 90, width - 150) },
  ];
  for (const { some, anchor, column } of sides) {
    const step = Math.min((height - 70) / half, 26);
    some.sort((a, b) => a.row - b.row).forEach((spot, index) => {
      places.set(spot, { anchor, column, row: height / 2 + step * (index - (some.length - 1) / 2) });
    });
  }
  return places;
}

function markerShape({ marker, column, row, isFar }, label, ringPixels, isSelected) {
  const kind = !marker.observed ? "inferred" : marker.isByHand ? "by-hand" : marker.isOfScheme ? "of-scheme" : "observed";
  const classes = ["marker", kind, isFar && "far", isSelected && "selected"].filter(Boolean).join(" ");
  const group = shape("g", { class: classes });
  if (ringPixels) group.append(shape("circle", { class: "ring", cx: column, cy: row, r: ringPixels }));
  if (label) {
    const gap = label.anchor === "end" ? -4 : 4;
    group.append(
      shape("line", { class: "leader", x1: column, y1: row, x2: label.column, y2: label.row }),
      shape("text", { x: label.column + gap, y: label.row + 4, "text-anchor": label.anchor }, marker.name),
    );
  }
  group.append(shape("circle", { class: "dot", cx: column, cy: row, r: isSelected ? 5.5 : 4, "data-name": marker.name }));
  return group;
}

function scaleBar(camera) {
  const [width, height] = camera.size;
  const lengthMm = BAR_LENGTHS_MM.find((mm) => mm * camera.pixelsPerMm < Math.min(width / 4, 160)) ?? 1;
  return [
    shape("line", { class: "bar", x1: 12, x2: 12 + lengthMm * camera.pixelsPerMm, y1: height - 12, y2: height - 12 }),
    shape("text", { x: 12, y: height - 20 }, `${lengthMm} mm`),
  ];
}

function sideNames(camera) {
  const [width] = camera.size, { right, toViewer } = camera.axes;
  if (Math.abs(right[0]) < 0.5) {
    return [shape("text", { x: width - 12, y: 20, "text-anchor": "end" }, `From the ${toViewer[0] > 0 ? "left" : "right"}`)];
  }
  const [first, second] = right[0] > 0 ? "RL" : "LR";
  return [shape("text", { x: 12, y: 20 }, first), shape("text", { x: width - 12, y: 20, "text-anchor": "end" }, second)];
}
