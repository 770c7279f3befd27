import { Component, type ComponentType, lazy, type ReactNode, Suspense } from 'react';
import { importAgain } from '../lib/import-again.ts';
import { messageOf } from '../lib/text.ts';
import { Notice, Placeholder } from './feedback.tsx';

/** It holds the focus for the view that is on its way. */
function Loading() {
  return (
    <div className="placeholder" tabIndex={-1} data-landing>
      Loading…
    </div>
  );
}

class Boundary extends Component<{ onFailure?(): void; children: ReactNode }, { message: string | null }> {
  override state = { message: null };

  static getDerivedStateFromError(error: unknown) {
    return { message: messageOf(error) };
  }

  override componentDidCatch() {
    this.props.onFailure?.();
  }

  override render() {
    if (this.state.message === null) return this.props.children;
    return (
      <Placeholder>
        <Notice severity="error">
          <p>This view could not be shown: {this.state.message}</p>
          <button type="button" className="link" onClick={() => this.setState({ message: null })}>
            Try again
          </button>
        </Notice>
      </Placeholder>
    );
  }
}

/** If the view fails to draw, the user's model and settings stay, and it can try again. */
export function guarded<Props extends object>(View: ComponentType<Props>, onFailure?: () => void) {
  return (props: Props) => (
    <Boundary onFailure={onFailure}>
      <View {...props} />
    </Boundary>
  );
}

/** The same for a view that is fetched when it is first shown. */
export function lazyView<Props extends object>(load: () => Promise<{ default: ComponentType<Props> }>) {
  const fresh = () => lazy(() => load().catch(importAgain<{ default: ComponentType<Props> }>));
  // React remembers a failure for as long as the component exists.
  let Loaded = fresh();
  const Latest = (props: Props) => (
    <Suspense fallback={<Loading />}>
      <Loaded {...props} />
    </Suspense>
  );
  return guarded(Latest, () => {
    Loaded = fresh();
  });
}
