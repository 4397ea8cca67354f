<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds a page at the end of a list. -->
<xsl:stylesheet version="1.0"
    xmlns:s="urn:example:search"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="page"/>
  <xsl:template match="/s:pages">
    <s:pages>
      <xsl:copy-of select="s:page"/>
      <s:page><xsl:value-of select="$page"/></s:page>
    </s:pages>
  </xsl:template>
</xsl:stylesheet>
