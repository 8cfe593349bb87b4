/** Offers the canvas as a PNG file. It holds its picture only in the task that drew it. */
export function savePicture(canvas: HTMLCanvasElement, modelName: string): void {
  const link = document.createElement('a');
  link.download = `${modelName.replace(/\.\w+$/, '')}.png`;
  link.href = canvas.toDataURL('image/png');
  link.click();
}
