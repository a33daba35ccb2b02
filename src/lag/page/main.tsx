import { h, render } from 'preact';
import { Feed } from './feed.js';
import { followWithFocus, onKey } from './keyboard.js';
import { currentRoute, linkTo, type Route } from './route.js';
import { nextTheme, restoreTheme } from './theme.js';
import { Page, titleOf } from './views/page.js';

const root = document.querySelector('#page') ?? document.body;
const feed = new Feed(draw);
let route = currentRoute();
/** The latest entry of the browser's history comes from typing a search. */
let isTyping = false;

function draw(): void {
  const focused = document.activeElement;
  render(<Page feed={feed} route={route} onFilter={filter} onTheme={changeTheme} />, root);
  document.title = titleOf(feed, route);
  // A row that changes places loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** Back undoes each change, and a search as a whole. */
function filter(change: Partial<Route>): void {
  route = { ...route, ...change };
  const isSearch = 'search' in change;
  history[isSearch && isTyping ? 'replaceState' : 'pushState'](null, '', linkTo(route));
  isTyping = isSearch;
  draw();
}

function changeTheme(): void {
  nextTheme();
  draw();
}

addEventListener('hashchange', () => {
  const from = route.group;
  isTyping = false;
  route = currentRoute();
  feed.follow(route.group);
  draw();
  if (route.group !== from) followWithFocus(from, route.group);
});
addEventListener('keydown', onKey);
// A hidden tab's timers are slowed down, so it may be well behind when it is shown again.
document.addEventListener('visibilitychange', () => {
  if (!document.hidden) void feed.refresh();
});
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
// Ages go on growing between answers.
setInterval(draw, 1_000);

restoreTheme();
feed.follow(route.group);
draw();
