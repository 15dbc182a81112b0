// The bundler imports C headers as text.
declare module '*.h' {
  const text: string;
  export default text;
}
