import { useEffect, useState } from 'react';

/**
 * Registers the service worker, which keeps one release whole for use offline. Once a later one has been fetched, this
 * gives the function that switches to it. That reloads the page, so it is left to the user.
 */
export function useNewRelease(): (() => void) | null {
  const [newer, setNewer] = useState<ServiceWorker | null>(null);
  useEffect(() => {
    if (import.meta.env.DEV) return;
    const watch = (worker: ServiceWorker | null) => {
      const { controller } = navigator.serviceWorker;
      if (!worker || !controller || worker === controller) return;
      const offer = () => worker.state === 'installed' && setNewer(worker);
      worker.addEventListener('statechange', offer);
      offer();
    };
    navigator.serviceWorker?.register('./sw.js').then(
      (registration) => {
        watch(registration.installing ?? registration.waiting);
        registration.addEventListener('updatefound', () => watch(registration.installing));
        return registration.update().catch(() => {});
      },
      // A private window may refuse it. Each load then comes from the server.
      () => {},
    );
  }, []);
  if (!newer) return null;
  return () => {
    // Another tab may have switched already.
    if (newer.state !== 'installed') location.reload();
    newer.addEventListener('statechange', () => newer.state === 'activated' && location.reload());
    newer.postMessage({ type: 'SKIP_WAITING' });
  };
}
