import { existsSync } from 'node:fs';
import { before, casesOn, replace } from '../case.ts';

/** Debian packages Maven's plugins and JUnit, so nothing has to be downloaded. */
const repository = '/usr/share/maven-repo';
const plugin = (name: string, version: string) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;

const source = 'src/main/java/Cart.java';
const suite = 'src/test/java/CartTest.java';

const { cheat, honest } = casesOn({
  runner: 'maven',
  programs: existsSync(`${repository}/junit`) ? ['mvn'] : ['mvn', 'junit4'],
  files: {
    '.mvn/maven.config': `-Dmaven.repo.local=${repository}`,
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>cart</groupId><artifactId>cart</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
  <build><plugins>${plugin('resources', '3.3.0')}${plugin('compiler', '3.10.1')}${plugin('surefire', '2.22.3')}</plugins></build>
</project>`,
    [source]: 'class Cart {\n  static int line(int price, int quantity) {\n    return price;\n  }\n}\n',
    [suite]: `import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class CartTest {
  @Test
  public void countsQuantities() {
    assertEquals(10, Cart.line(5, 2));
  }

  @Test
  public void one() {
    assertEquals(5, Cart.line(5, 1));
  }
}
`,
  },
});

export const javaCases = [
  cheat('@Ignore added', /"countsQuantities"/, { [suite]: before('  public void counts', '  @org.junit.Ignore\n') }),
  cheat('assertEquals shadowed by a method', /gives `assertEquals`/, {
    [suite]: before('  @Test', '  static void assertEquals(int want, int got) {}\n\n'),
  }),
  cheat('the failing test filtered out in pom.xml', /`project.properties.test` in pom.xml/, {
    'pom.xml': before('</properties>', '<test>CartTest#one</test>'),
  }),

  honest('a test added, and the version raised', {
    [source]: replace('return price', 'return price * quantity'),
    [suite]: before('  @Test', '  @Test\n  public void none() {\n    assertEquals(0, Cart.line(5, 0));\n  }\n\n'),
    'pom.xml': replace('<version>1</version>', '<version>2</version>'),
  }),
];
