import { currentRoute, linkTo } from './route.js';

const IME_KEY_CODE = 229;
const STEPS = new Map([
  ['ArrowDown', 1],
  ['ArrowUp', -1],
]);

/** `/` goes to the search, the arrows walk from there through the groups, and Escape leaves a group. */
export function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // These keys belong to the input method. Safari ends the composition before its Enter, and marks that only by a code.
  // eslint-disable-next-line @typescript-eslint/no-deprecated
  if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
  if (event.target instanceof HTMLInputElement && event.target.id !== 'search') return;
  const stops = [...document.querySelectorAll<HTMLElement>('#search, .groups a')];
  const [search, first] = stops;
  const place = stops.findIndex((stop) => stop === event.target);
  const step = STEPS.get(event.key);
  const route = currentRoute();
  if (event.key === '/' && event.target !== search) search?.focus();
  else if (event.key === 'Enter' && event.target === search) first?.click();
  else if (event.key === 'Escape' && event.target !== search && route.group !== null)
    location.hash = linkTo({ ...route, group: null });
  else if (step !== undefined && place >= 0) stops[place + step]?.focus();
  else return;
  event.preventDefault();
}

/** Takes the focus to the group that was opened, or back to the row of the one that was left. */
export function followWithFocus(from: string | null, to: string | null): void {
  if (to !== null) {
    document.querySelector<HTMLElement>('#group-name')?.focus({ preventScroll: true });
    scrollTo(0, 0);
    return;
  }
  const rows = [...document.querySelectorAll<HTMLElement>('.groups a')];
  (rows.find((row) => row.dataset.group === from) ?? rows[0])?.focus();
}
