/** What is being looked at. It lives in the address, so that every view can be linked to. */
export interface Route {
  /** Null is none, since the empty id names a group too. */
  readonly group: string | null;
  readonly search: string | null;
  readonly status: string | null;
  /** The column that the groups are sorted by. */
  readonly sort: string | null;
}

export function currentRoute(): Route {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return {
    group: parameters.get('group'),
    search: parameters.get('search'),
    status: parameters.get('status'),
    sort: parameters.get('sort'),
  };
}

export function linkTo(route: Route): string {
  const given = Object.entries(route).filter((entry): entry is [string, string] => entry[1] !== null);
  return `#${new URLSearchParams(given).toString()}`;
}
