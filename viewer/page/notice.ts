import { byId, onClick, say } from './dom.js';

/** Tells of failures, beside the picture. A message that was closed stays so until it changes. */
export class Notice {
  onRetry = (): void => location.reload();
  private readonly box = byId('notice', HTMLElement);
  private text = '';

  constructor() {
    onClick('retry', () => this.onRetry());
    onClick('dismiss', () => (this.box.hidden = true));
  }

  /** An empty text hides it. */
  show(text: string): void {
    if (text === this.text) return;
    this.text = text;
    this.box.hidden = text === '';
    say('error', text);
  }
}
