<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <output method="text"/>
  <param name="plus" select="0"/>
  <template match="/*"><value-of select="count(*) + $plus"/></template>
</stylesheet>
