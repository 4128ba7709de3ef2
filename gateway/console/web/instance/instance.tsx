import type { InstanceCard } from '../../../../contracts/console-api.ts';
import { Page } from '../kit/page.tsx';
import { Presence } from '../kit/presence.tsx';

/** `route` is what follows the instance's name in the address. */
export function InstanceView({ instance }: { instance: InstanceCard; route: string[] }) {
  return <Page title={instance.name} aside={<Presence of={instance} />} />;
}
