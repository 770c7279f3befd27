// The <circlet-converter> element. This file is all that a page loads until one is seen or used.
import type { Embedded } from './embedded.tsx';
import { importAgain } from './lib/import-again.ts';
import { adoptStyles } from './lib/styles.ts';

export type { CircletEvents } from './lib/events.ts';

// Holds the element's place, so that the page does not move when the rest arrives. The app has no width of its own, so
// where the content decides, as in a flex row, the empty grid asks for one.
const frame = `:host { display: block; height: 36rem; overflow: hidden; border: 1px solid #8885; border-radius: 10px }
:host::before { content: ''; display: grid; grid-template-columns: minmax(0, 60rem) }
:host([hidden]) { display: none }`;

export class CircletConverter extends HTMLElement {
  static readonly observedAttributes = [
    ...['src', 'mode', 'theme', 'input-shapes', 'dims', 'output-shapes', 'target'],
    ...['new-inputs', 'new-outputs', 'freeze', 'rename', 'input-types', 'output-types', 'input-means', 'input-stds'],
    ...['quantize', 'granularity', 'keep-float', 'min-snr', 'input-type', 'output-type'],
    ...['calibration-mean', 'calibration-std', 'calibration-rate'],
  ];

  readonly #container = document.createElement('div');
  readonly #observer = new IntersectionObserver((entries) => {
    if (entries.some(({ isIntersecting }) => isIntersecting)) this.#start();
  });
  #embedded: Embedded | null = null;

  constructor() {
    super();
    this.attachShadow({ mode: 'open' }).append(this.#container);
    adoptStyles(this.#container, frame);
  }

  connectedCallback(): void {
    if (!this.#embedded) this.#observer.observe(this);
  }

  disconnectedCallback(): void {
    this.#observer.disconnect();
    // An element that is only being moved is back by then, and keeps its model.
    queueMicrotask(() => {
      if (this.isConnected) return;
      this.#embedded?.unmount();
      this.#embedded = null;
    });
  }

  attributeChangedCallback(name: string, old: string | null, value: string | null): void {
    if (value !== old) this.#embedded?.setAttribute(name, value);
  }

  async #start(): Promise<void> {
    this.#observer.disconnect();
    try {
      const { mount } = await import('./embedded.tsx').catch(importAgain<typeof import('./embedded.tsx')>);
      if (this.isConnected) this.#embedded ??= mount(this, this.#container);
    } catch (error) {
      const message = `Circlet could not be loaded: ${error}`;
      const retry = Object.assign(document.createElement('button'), { textContent: 'Try again' });
      retry.onclick = () => this.#start();
      this.#container.replaceChildren(`${message} `, retry);
      this.dispatchEvent(new CustomEvent('circlet-error', { detail: { message }, bubbles: true, composed: true }));
    }
  }
}

if (!customElements.get('circlet-converter')) customElements.define('circlet-converter', CircletConverter);
