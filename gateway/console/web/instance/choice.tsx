interface ChoiceProps<Value> {
  label: string;
  /** Each value's title. */
  options: ReadonlyMap<Value, string>;
  value: Value;
  onChoose: (value: Value) => void;
}

/** A few buttons, of which one is pressed. */
export function Choice<Value>({ label, options, value, onChoose }: ChoiceProps<Value>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {[...options].map(([option, title]) => (
        <button key={title} type="button" aria-pressed={option === value} onClick={() => onChoose(option)}>
          {title}
        </button>
      ))}
    </fieldset>
  );
}
