import { type RefObject, useEffect } from 'react';

const controls = ':is(button, input, select, textarea, [tabindex="0"]):not(:disabled, [hidden], [tabindex="-1"])';

/** An element with `data-landing` takes the focus first, and then the main button. */
function landingIn(part: Element): HTMLElement | null {
  const first = (selector: string) => part.querySelector<HTMLElement>(selector);
  return first('[data-landing]') ?? first('.primary:enabled') ?? first(controls);
}

/**
 * Many actions remove or disable the control that was used, and the keyboard would then start again from the top of the
 * page. This moves the focus to the nearest control that is left.
 */
export function useFocusRescue(app: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    const root = app.current;
    if (!root) return;
    // The focused element, and what is around it.
    let path: Element[] = [];
    const isGone = ([element]: Element[]) => element && (!element.isConnected || element.matches(':disabled'));
    const remember = (event: Event) => {
      path = event.composedPath().filter((each): each is Element => each instanceof Element && root.contains(each));
    };
    // Chromium reports a removal as a blur, just before the element goes.
    const forget = () => {
      const left = path;
      queueMicrotask(() => {
        if (path === left && !isGone(left)) path = [];
      });
    };
    const observer = new MutationObserver(() => {
      if (!isGone(path)) return;
      const landings = path.filter(({ isConnected }) => isConnected).map(landingIn);
      path = [];
      landings.find(Boolean)?.focus({ preventScroll: true });
    });
    observer.observe(root, { childList: true, subtree: true, attributeFilter: ['disabled'] });
    root.addEventListener('focusin', remember);
    root.addEventListener('focusout', forget);
    return () => {
      observer.disconnect();
      root.removeEventListener('focusin', remember);
      root.removeEventListener('focusout', forget);
    };
  }, [app]);
}
