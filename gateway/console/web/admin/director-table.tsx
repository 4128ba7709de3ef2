import type { ComponentChildren } from 'preact';
import { hasPlatformRole } from '../../../../contracts/roles.ts';
import type { Director } from '../action-results.ts';
import { Loaded } from '../kit/states.tsx';
import { type Column, Pager, Table } from '../kit/table.tsx';
import type { AdminProps, useListing } from './listing.ts';

interface Props extends AdminProps {
  listing: ReturnType<typeof useListing<'platform_directors'>>;
  columns: Column<Director>[];
  /** Left out for a Director who outranks the admin. */
  controls: (director: Director) => ComponentChildren;
}

export function DirectorTable({ myRole, listing: { pages, polled }, columns, controls }: Props) {
  return (
    <Loaded from={polled}>
      {({ directors, nextCursor }) => (
        <>
          <Table
            label="Directors"
            rows={directors}
            keyOf={({ id }) => id}
            columns={[
              {
                title: 'Director',
                cell: ({ name, login }) => (
                  <>
                    <strong>
                      <bdi>{name}</bdi>
                    </strong>
                    <small>
                      <bdi>{login}</bdi>
                    </small>
                  </>
                ),
              },
              ...columns,
              {
                title: 'Controls',
                kind: 'controls',
                cell: (director) => hasPlatformRole(myRole, director.role) && controls(director),
              },
            ]}
          />
          <Pager pages={pages} next={nextCursor} />
        </>
      )}
    </Loaded>
  );
}
