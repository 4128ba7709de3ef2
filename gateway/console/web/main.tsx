import './styles/base.css';
import './styles/kit.css';
import './home/home.css';
import './admin/admin.css';
import { render } from 'preact';
import { App } from './app.tsx';

render(<App />, document.body);
