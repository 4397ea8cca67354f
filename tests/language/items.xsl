<stylesheet version="2.0" xmlns="http://www.w3.org/1999/XSL/Transform" xmlns:s="urn:shop">
  <param name="n"/>
  <template match="s:order">
    <s:order><s:rate><value-of select="$n"/></s:rate><copy-of select="s:item"/></s:order>
  </template>
</stylesheet>
