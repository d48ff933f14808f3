// A scene in 3D. Plotly draws the meshes; the camera is ours, so that the overlay and the picking agree with it.

const BOX_MM = 3000; // the side of a cube that holds any scene
const GRAB_PIXELS = 9, CLICK_PIXELS = 4;
// A dragged marker follows the skin no farther away than this, plus twice its step. What lies deeper shows through a hole.
const DRAG_DEPTH_MM = 12;
const DIRECTIONS = { Right: [-Math.PI / 2, 0], Front: [0, 0], Left: [Math.PI / 2, 0], Below: [0, -0.7] };

class Viewer {
  scene = null;
  meshes = [];
  markers = [];
  selected = null;
  drag = null; // while a button is down; with a marker, `position` is where it now lies on the skin
  // To edit markers, set this to an object with onDrop(name, position) and onClick(name, position).
  // The position is undefined where there is no skin.
  editor = null;

  // In a page, the wheel scrolls the page unless Ctrl is down, and names are shown from the start.
  constructor(element, { isInPage }) {
    this.isInPage = isInPage;
    this.switches = { Clay: false, Names: isInPage, Radii: false };
    this.plot = Object.assign(document.createElement("div"), { className: "plot" });
    this.controls = Object.assign(document.createElement("div"), { className: "controls" });
    this.overlay = shape("svg", {});
    element.append(this.plot, this.overlay, this.controls);
    this.camera = new Camera(element);
    this.listen();
    new ResizeObserver(() => element.clientWidth && this.isResized() && this.drawMeshes()).observe(element);
  }

  async show(scene) {
    Object.assign(this, { scene, drag: null, meshes: scene.meshes.map((fields) => new Mesh(fields)), markers: scene.markers });
    Object.assign(this.camera, { yaw: 0, pitch: 0, centreMm: scene.centreMm, spanMm: scene.spanMm });
    this.makeControls();
    await this.drawMeshes();
  }

  look(direction) {
    const [yaw, pitch] = DIRECTIONS[direction];
    Object.assign(this.camera, { yaw, pitch, centreMm: this.scene.centreMm, spanMm: this.scene.spanMm });
    this.moveCamera();
  }

  toggle(name) {
    this.switches[name] = !this.switches[name];
    this.makeControls();
    return name === "Clay" ? this.drawMeshes() : this.drawOverlay();
  }

  makeControls() {
    const button = (textContent, onclick) => Object.assign(document.createElement("button"), { textContent, onclick });
    const hasMarkers = this.editor || this.markers.length;
    const isOffered = { Clay: this.meshes.some((mesh) => mesh.fields.isPhotograph), Names: hasMarkers, Radii: hasMarkers };
    const switches = Object.keys(this.switches).filter((name) => isOffered[name]).map((name) =>
      Object.assign(button(name, () => this.toggle(name)), { ariaPressed: this.switches[name] }));
    const directions = this.scene.insideHeadMm ? Object.keys(DIRECTIONS) : [];
    this.controls.replaceChildren(...directions.map((name) => button(name, () => this.look(name))), ...switches);
  }

  // Plotly's orthographic window is 2 high, and the cube is centred on its origin with sides of `aspectratio`.
  viewport() {
    const unitsPerMm = (2 * this.camera.pixelsPerMm) / this.camera.size[1], { up, toViewer } = this.camera.axes;
    const centre = plus([0, 0, 0], this.camera.centreMm, unitsPerMm), xyz = ([x, y, z]) => ({ x, y, z });
    const eye = plus(centre, toViewer, (BOX_MM / 2) * unitsPerMm);
    return {
      camera: { center: xyz(centre), eye: xyz(eye), up: xyz(up), projection: { type: "orthographic" } },
      aspectratio: xyz(Array(3).fill(BOX_MM * unitsPerMm)),
    };
  }

  isResized() {
    return this.scene && String(this.drawnSize) !== String(this.camera.size);
  }

  async drawMeshes() {
    const [width, height] = (this.drawnSize = this.camera.size);
    const axis = () => ({ visible: false, range: [-BOX_MM / 2, BOX_MM / 2] });
    const scene = { xaxis: axis(), yaxis: axis(), zaxis: axis(), aspectmode: "manual", hovermode: false, ...this.viewport() };
    const traces = this.meshes.map((mesh) => mesh.trace(this.switches.Clay));
    const layout = { width, height, scene, margin: { l: 0, r: 0, t: 0, b: 0 } };
    await Plotly.react(this.plot, traces, layout, { displayModeBar: false, plotGlPixelRatio: Math.max(devicePixelRatio, 1) });
    this.moveCamera();
  }

  moveCamera() {
    // `Plotly.relayout` would build every mesh again for each step of a zoom.
    this.plot._fullLayout?.scene?._scene.setViewport(this.viewport());
    this.drawOverlay();
  }

  // Whether a point is on the side of the head that is turned away.
  isFar(position) {
    const outward = this.scene.insideHeadMm && plus(position, this.scene.insideHeadMm, -1);
    return Boolean(outward) && dot(outward, this.camera.axes.toViewer) < -0.15 * Math.hypot(...outward);
  }

  // Where each marker shows. A target lies deep, and has no far side.
  spots() {
    const project = this.camera.projection, { drag } = this;
    return this.markers.map((marker) => {
      const position = marker.name === drag?.marker?.name ? drag.position : marker.position;
      const [column, row] = project(position);
      return { marker, column, row, isFar: !this.scene.showsTargets && this.isFar(position) };
    });
  }

  drawOverlay() {
    if (!this.scene) return;
    const { camera, switches, scene } = this, [width, height] = camera.size, spots = this.spots();
    const named = spots.filter(({ column, row, isFar }) => !isFar && column > 0 && column < width && row > 0 && row < height);
    const labels = labelPlaces(switches.Names ? named : [], camera.size);
    const markers = spots.map((spot) => {
      const { name, observed, radiusMm } = spot.marker, isSelected = name === this.selected;
      const ringPixels = (switches.Radii || isSelected || !observed) && radiusMm * camera.pixelsPerMm;
      return markerShape(spot, labels.get(spot), ringPixels, isSelected);
    });
    const hint = this.hint ? [shape("text", { x: this.hint.column + 12, y: this.hint.row - 10 }, this.hint.text)] : [];
    const sides = scene.insideHeadMm ? sideNames(camera) : [];
    this.overlay.replaceChildren(...markers, ...(scene.isToScale ? scaleBar(camera) : []), ...sides, ...hint);
  }

  pick(pixel) {
    const hits = this.meshes.map((mesh) => mesh.pick(this.camera.projection, pixel)).filter(Boolean);
    return hits.sort((a, b) => b.depthMm - a.depthMm)[0];
  }

  // The skin under a pixel, unless it is seen through a hole: on the far side, or far behind the last point of a drag.
  skinAt(pixel, lastPosition) {
    const position = this.pick(pixel)?.position;
    if (!position || this.isFar(position)) return undefined;
    if (!lastPosition) return position;
    const step = plus(position, lastPosition, -1), deeperMm = -dot(step, this.camera.axes.toViewer);
    const acrossMm = Math.sqrt(Math.max(dot(step, step) - deeperMm ** 2, 0));
    return deeperMm < DRAG_DEPTH_MM + 2 * acrossMm ? position : undefined;
  }

  // Of the markers within reach, the chosen one, or else the nearest.
  markerAt([column, row]) {
    const reach = (spot) => Math.hypot(spot.column - column, spot.row - row);
    const near = this.spots().filter((spot) => !spot.isFar && reach(spot) < GRAB_PIXELS).sort((a, b) => reach(a) - reach(b));
    return (near.find((spot) => spot.marker.name === this.selected) ?? near[0])?.marker;
  }

  hover(pixel) {
    const valueMm = this.meshes.some((mesh) => mesh.valuesMm) ? this.pick(pixel)?.valueMm : NaN;
    const text = this.markerAt(pixel)?.name ?? (Number.isFinite(valueMm) && `${valueMm.toFixed(2)} mm`);
    this.hint = text && { text, column: pixel[0], row: pixel[1] };
    this.drawOverlay();
  }

  listen() {
    const { overlay, camera } = this;
    const pixelOf = ({ clientX, clientY }) => {
      const { left, top } = overlay.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    overlay.onlostpointercapture = () => { this.drag = null; };
    overlay.oncontextmenu = (event) => event.preventDefault();
    overlay.onpointerleave = () => Object.assign(this, { hint: null }).drawOverlay();
    overlay.onpointerdown = (event) => {
      if (!this.scene) return;
      const pixel = pixelOf(event), slides = event.button !== 0 || event.shiftKey;
      const marker = this.editor && !slides ? this.markerAt(pixel) : undefined;
      this.drag = { last: pixel, slides, hasMoved: false, marker, position: marker?.position };
      overlay.setPointerCapture(event.pointerId);
    };
    overlay.onpointermove = (event) => {
      const pixel = pixelOf(event), { drag } = this;
      if (!drag) return this.scene && this.hover(pixel);
      const step = [pixel[0] - drag.last[0], pixel[1] - drag.last[1]];
      if (!drag.hasMoved && Math.hypot(...step) < CLICK_PIXELS) return;
      Object.assign(drag, { last: pixel, hasMoved: true });
      this.hint = null;
      if (drag.marker) {
        const position = this.skinAt(pixel, drag.position);
        Object.assign(drag, { isOnSkin: Boolean(position), position: position ?? drag.position });
        return this.drawOverlay();
      }
      drag.slides ? camera.slide(...step) : camera.turn(...step);
      this.moveCamera();
    };
    overlay.onpointerup = (event) => {
      const ended = this.drag;
      this.drag = null;
      if (!ended || !this.editor || ended.slides) return;
      if (!ended.hasMoved) this.editor.onClick(ended.marker?.name, this.skinAt(pixelOf(event)));
      else if (ended.marker) this.editor.onDrop(ended.marker.name, ended.isOnSkin ? ended.position : undefined);
    };
    overlay.addEventListener("wheel", (event) => {
      if (!this.scene || (this.isInPage && !event.ctrlKey)) return;
      event.preventDefault();
      camera.zoom(Math.exp(-Math.max(-100, Math.min(event.deltaY, 100)) / 400), pixelOf(event));
      this.moveCamera();
    }, { passive: false });
  }
}
