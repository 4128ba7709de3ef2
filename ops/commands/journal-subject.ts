import type { Entry } from '../../contracts/entry.ts';

/** What an entry of the record or of People changed, such as `notes/plan, revision 3` or `Ada, editor`. */
export function subjectOf({ type, data }: Entry): string {
  const { domain, key, revision, name, role } = data as Record<string, string | number | undefined>;
  if (type === 'domain.created' || type.startsWith('exchange.')) return String(domain);
  if (type === 'admin.access') return `${name}, ${String(data.what)}: ${String(data.reason)}`;
  if (type === 'admin.consent') return typeof data.until === 'string' ? `granted until ${data.until}` : 'revoked';
  if (type.startsWith('record.')) return `${domain}/${key}, revision ${revision}`;
  return type.startsWith('person.') ? [name, role].filter(Boolean).join(', ') : '';
}
