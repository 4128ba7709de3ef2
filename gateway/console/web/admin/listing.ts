import type { PlatformRole } from '../../../../contracts/roles.ts';
import { act } from '../api.ts';
import { usePages } from '../kit/table.tsx';
import { usePoll } from '../poll.ts';

const PAGE_SIZE = 25;

export interface AdminProps {
  myRole: PlatformRole;
}

/** One page at a time of an action that lists. */
export function useListing<Name extends 'fleet_list' | 'platform_directors' | 'platform_audit'>(
  name: Name,
  everyMs: number,
  filters: object = {},
) {
  const pages = usePages([filters]);
  const input = { ...filters, limit: PAGE_SIZE, cursor: pages.cursor };
  return { pages, polled: usePoll(() => act(name, input), everyMs, [input]) };
}
