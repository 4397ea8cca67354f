<cases xmlns:t="urn:t">
  <case fact="an absolute query starts above the element" gives="!selectionFailure">
    <assign><copy><from variable="order"><query>/item[2]</query></from><to variable="log"/></copy></assign>
  </case>

  <case fact="in a dialect it may also start at the children" dialect="ode" gives="2">
    <assign><copy><from variable="order"><query>/item[2]</query></from><to variable="log"/></copy></assign>
  </case>

  <case fact="in a dialect it may also start at the message" dialect="ode" gives="1">
    <set to="$pair.order">$order</set>
    <assign>
      <copy>
        <from variable="pair" part="order"><query>/message/order/t:order/item[1]</query></from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="XPath 1.0 compares a boolean with whether a node exists, and 2.0 with its text" gives="true false true">
    <set to="$order/item[1]">'0'</set>
    <show>$order/item[1] = true()</show>
    <assign>
      <copy>
        <from expressionLanguage="urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0">
          concat($log, ' ', $order/item[1] = true(), ' ', (true()) != ($order/item[1]))
        </from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="XPath 2.0 needs no blank before a parenthesis" gives="false">
    <set to="$order/item[1]">'0'</set>
    <assign>
      <copy>
        <from expressionLanguage="urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0">
          true() and($order/item[1]) = true()
        </from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="XPath 2.0 compares and adds dates, and has a namespace for the functions of 1.0"
      gives="true false 2000-03-01 P2D true 2000-01-01T03:00:00Z">
    <assign xmlns:fn="http://www.w3.org/2005/xpath-functions" xmlns:s="http://www.w3.org/2001/XMLSchema">
      <copy>
        <from expressionLanguage="urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0">
          fn:concat(s:date('2020-01-02') > s:date('2020-01-01'),
            ' ', fn:not(s:dateTime('2000-01-01T01:00:00+01:00') = s:dateTime('2000-01-01T00:00:00Z')),
            ' ', s:date('2000-02-28') + s:dayTimeDuration('P2D'),
            ' ', s:date('2000-03-01') - s:date('2000-02-28'),
            ' ', (s:date('2000-03-01') - s:date('2000-02-28')) div s:dayTimeDuration('P1D') = 2,
            ' ', s:dateTime('2000-01-01T00:00:00Z') + 2 * s:dayTimeDuration('PT90M'))
        </from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="a copy to a transport property leaves the variable alone" dialect="openesb" gives="1">
    <assign xmlns:nm="http://www.sun.com/wsbpel/2.0/process/executable/SUNExtension/NMProperty">
      <copy><from>'a.txt'</from><to variable="order" nm:nmProperty="file"/></copy>
    </assign>
    <show>$order/item[1]</show>
  </case>

  <case fact="ODE takes a bare address as an endpoint" dialect="ode" gives="urn:there/tell(1) ">
    <assign><copy><from>'urn:there'</from><to partnerLink="partner"/></copy></assign>
    <invoke partnerLink="partner" operation="tell" inputVariable="in"/>
  </case>

  <case fact="Oracle's operations splice lists" dialect="oracle" invalid="" gives="7282 7282">
    <assign xmlns:x="http://schemas.oracle.com/bpel/extension">
      <x:append><x:from>$order/item[2]</x:from><x:to>$order</x:to></x:append>
      <x:insertBefore><x:from><x:literal><item xmlns="">7</item></x:literal></x:from><x:to>$order/item</x:to></x:insertBefore>
      <x:insertAfter><x:from><x:literal><item xmlns="">8</item></x:literal></x:from><x:to>$order/item[3]</x:to></x:insertAfter>
      <x:remove><x:target>$order/item[. = 1]</x:target></x:remove>
      <extensionAssignOperation>
        <x:copyList><x:from>$order/item</x:from><x:to>$other/item</x:to></x:copyList>
      </extensionAssignOperation>
    </assign>
    <show>concat($order, ' ', $other)</show>
  </case>
</cases>
