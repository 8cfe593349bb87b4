import { Vector2 } from 'three';
import type { Aim, Navigation } from './navigation.js';

/** What lies under the canvas. Places are in CSS pixels from its top left. */
export interface Targets {
  aim(place: Vector2): Aim;
  /** Makes it the centre of the orbit. */
  center(place: Vector2): void;
  tap(place: Vector2): void;
}

const RADIANS_PER_PIXEL_IN_FLIGHT = 0.004;
const ZOOM_PER_PIXEL = 0.0012;
/** By WheelEvent.deltaMode: pixels, lines and pages. */
const WHEEL_PIXELS = [1, 33, 400];
/** A touchpad's pinch comes as a slow wheel, with Ctrl. */
const PINCH_GAIN = 8;
const TAP_PIXELS = 8;
const DOUBLE_TAP_MS = 400;

/** The middle of the pixel, which is what that shows. */
function placeOf({ offsetX, offsetY }: MouseEvent): Vector2 {
  return new Vector2(offsetX, offsetY)
    .multiplyScalar(devicePixelRatio)
    .floor()
    .addScalar(0.5)
    .divideScalar(devicePixelRatio);
}

/** Moves the camera by mouse, pen and fingers. */
export class Gestures {
  private readonly pointers = new Map<number, Vector2>();
  private panning = false;
  /** Where the pointer went down, while that may still be a tap. */
  private pressed: Vector2 | undefined;
  private lastTap = { place: new Vector2(), time: -Infinity, byTouch: false };

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly navigation: Navigation,
    private readonly targets: Targets,
  ) {
    canvas.addEventListener('pointerdown', (event) => this.press(event));
    canvas.addEventListener('pointermove', (event) => this.drag(event));
    canvas.addEventListener('pointerup', (event) => this.release(event));
    canvas.addEventListener('pointercancel', (event) => this.pointers.delete(event.pointerId));
    canvas.addEventListener('wheel', (event) => this.scroll(event), { passive: false });
    canvas.addEventListener('contextmenu', (event) => event.preventDefault());
    // Only some browsers send this for a double tap, so those are told apart in release().
    canvas.addEventListener('dblclick', (event) => {
      if (!this.lastTap.byTouch) targets.center(placeOf(event));
    });
  }

  private press(event: PointerEvent): void {
    const place = placeOf(event);
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, place);
    this.panning = event.button !== 0 || event.shiftKey || event.ctrlKey || event.metaKey;
    this.pressed = this.pointers.size === 1 && !this.panning ? place.clone() : undefined;
    if (this.panning) this.navigation.grab(this.targets.aim(place));
  }

  private drag(event: PointerEvent): void {
    const { navigation, pointers } = this;
    const from = pointers.get(event.pointerId);
    const to = placeOf(event);
    if (!from || (this.pressed && to.distanceTo(this.pressed) < TAP_PIXELS / 2)) return;
    this.pressed = undefined;
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((place) => place !== to);
    const { x, y } = to.clone().sub(from).divideScalar(this.canvas.clientHeight);
    if (other) {
      const factor = Math.max(from.distanceTo(other), 1) / Math.max(to.distanceTo(other), 1);
      navigation.zoom(this.targets.aim(from.lerp(other, 0.5)), factor);
      navigation.pan(x / 2, y / 2);
    } else if (this.panning) {
      navigation.pan(x, y);
    } else {
      const radians = navigation.flying ? RADIANS_PER_PIXEL_IN_FLIGHT * this.canvas.clientHeight : 2 * Math.PI;
      navigation.turn(radians * x, radians * y);
    }
  }

  private release(event: PointerEvent): void {
    const { pressed: place, lastTap } = this;
    this.pointers.delete(event.pointerId);
    this.pressed = undefined;
    if (!place) return;
    const isSecond = event.timeStamp - lastTap.time < DOUBLE_TAP_MS && place.distanceTo(lastTap.place) < 2 * TAP_PIXELS;
    this.lastTap = { place, time: isSecond ? -Infinity : event.timeStamp, byTouch: event.pointerType === 'touch' };
    if (!isSecond) this.targets.tap(place);
    else if (this.lastTap.byTouch) this.targets.center(place);
  }

  private scroll(event: WheelEvent): void {
    event.preventDefault();
    const pixels = event.deltaY * WHEEL_PIXELS[event.deltaMode] * (event.ctrlKey ? PINCH_GAIN : 1);
    const factor = Math.exp(ZOOM_PER_PIXEL * pixels);
    if (this.navigation.flying) this.navigation.hasten(factor ** -2);
    else this.navigation.zoom(this.targets.aim(placeOf(event)), factor);
  }
}
