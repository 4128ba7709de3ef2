import type { ComponentChildren, TargetedMouseEvent } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { CONSOLE_PATHS } from '../../../contracts/console-api.ts';

/** The path of a view, such as `viewPath('instances', name, 'people')`. */
export function viewPath(...segments: string[]): string {
  return [CONSOLE_PATHS.views, ...segments.map(encodeURIComponent)].join('/');
}

export function navigate(path: string): void {
  history.pushState(null, '', path);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The segments that `viewPath` made the current address from. Home has none. */
export function useRoute(): string[] {
  const [path, setPath] = useState(location.pathname);
  useEffect(() => {
    const follow = () => setPath(location.pathname);
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  return path.split('/').filter(Boolean).slice(1).map(decodeURIComponent);
}

interface LinkProps {
  to: string;
  current?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** A link to another view. With a modifier key it is left to the browser. */
export function Link({ to, current, ...rest }: LinkProps) {
  function follow(event: TargetedMouseEvent<HTMLAnchorElement>): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return <a href={to} aria-current={current ? 'page' : undefined} onClick={follow} {...rest} />;
}
