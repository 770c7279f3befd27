export default {
  title: 'A documentation site',
  head: [['script', { type: 'module', src: process.env.CIRCLET_ELEMENT_URL }]],
  vue: { template: { compilerOptions: { isCustomElement: (tag) => tag === 'circlet-converter' } } },
};
