<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds a line at the end of a list. -->
<xsl:stylesheet version="1.0"
    xmlns:t="urn:example:tac"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="text"/>
  <xsl:template match="/t:lines">
    <t:lines>
      <xsl:copy-of select="t:line"/>
      <t:line><xsl:value-of select="$text"/></t:line>
    </t:lines>
  </xsl:template>
</xsl:stylesheet>
