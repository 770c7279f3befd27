const paths = {
  check: 'm3 8.5 3.2 3.2L13 4.5',
  close: 'm4 4 8 8m0-8-8 8',
  copy: 'M5.5 5.5h8v8h-8zm5-1v-2h-8v8h2',
  download: 'M8 2.5v8m-3.5-3L8 11l3.5-3.5M3 13.5h10',
  error: 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M8 5v3.5m0 2.4v.1',
  warning: 'M8 2.2 1.6 13.3h12.8zm0 4.3v3m0 1.8v.1',
  note: 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M8 7.5V11m0-6v.1',
  expand: 'm6 4 4 4-4 4',
  collapse: 'm4 6 4 4 4-4',
  up: 'm4 10 4-4 4 4',
  fit: 'M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10',
  fold: 'm4.5 2.5 3.5 3.5 3.5-3.5m-7 11L8 10l3.5 3.5',
  folder: 'M2 3.5h4l1.5 2H14v7H2z',
  link: 'm6.5 9.5 3-3M7 4.5l1.2-1.2a3.1 3.1 0 0 1 4.5 4.5L11.5 9M9 11.5l-1.2 1.2a3.1 3.1 0 0 1-4.5-4.5L4.5 7',
  lock: 'M3.5 7h9v6.5h-9zm2 0V5a2.5 2.5 0 0 1 5 0v2',
  minus: 'M3.5 8h9',
  plus: 'M3.5 8h9M8 3.5v9',
  play: 'M4.5 3v10L13 8z',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9m3.3 7.8 3.2 3.2',
  auto: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12m0-9h5M8 8h6m-6 3h5',
  light:
    'M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8.7.7m-9.2 0 .7-.7m7.8-7.8.7-.7',
  dark: 'M13.5 9.5a5.8 5.8 0 0 1-7-7 5.8 5.8 0 1 0 7 7',
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}

export function Logo() {
  return (
    <svg className="logo" viewBox="0 0 32 32" aria-hidden="true">
      <path d="M22.3 7a11 11 0 1 0 0 18" />
      <circle cx="27" cy="16" r="3.4" />
    </svg>
  );
}
